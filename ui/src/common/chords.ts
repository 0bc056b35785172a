// The keys that the page keeps for itself. All have Ctrl and Shift, which a terminal cannot tell from Ctrl.

export const CHORDS = {
  leave: ["L", "Leave the terminal, to move on with Tab"],
  focus: ["Enter", "Switch between one pane and the grid"],
  next: ["ArrowDown", "Next session"],
  previous: ["ArrowUp", "Previous session"],
  handBack: ["H", "Hand the keyboard back"],
  search: ["F", "Search the scrollback"],
  copy: ["C", "Copy"],
  paste: ["V", "Paste"],
} as const;
type Action = keyof typeof CHORDS;

export function chord(event: KeyboardEvent): Action | undefined {
  if (!event.ctrlKey || !event.shiftKey || event.altKey || event.metaKey) return undefined;
  return (Object.keys(CHORDS) as Action[]).find(
    (action) => CHORDS[action][0] === event.code.replace(/^Key/, ""),
  );
}
