"""Talking to a shell, with no I/O: a command in, bytes to type out; bytes in, markers out.

Once per shell we type the functions in `scripts/`; they live in its memory only. A short wrapper
(`framing`) then has them read each command from the terminal (`command_lines`), and they print `markers`
where its output starts and ends, and at each prompt.
The shell's echo of that wrapper is kept off the screen (`echo_suppressor`). Where there is no marker
to go by, `prompts` tells what a line asks for, and `input_line` what has been typed.
"""
