"""Any xterm.js page as a terminal, through the user's own Chrome or Chromium."""
