// Cockpit: one socket carries many channels, so it stays open when the terminal's channel closes.
({
  channels: new WeakMap(), // of each terminal's element, as first seen

  matches() {
    return document.documentElement.id === "system-terminal-page";
  },

  // "Reset" gives the same terminal a new shell, and closes the first channel as `exit` does.
  ended(element) {
    if (!this.channels.get(element)) this.channels.set(element, this.channelOf(element));
    return this.channels.get(element)?.valid === false;
  },

  // It is a property of the React component round the terminal. Later versions wrap it in `state`.
  channelOf(element) {
    const host = element.closest(".console-ct") ?? {};
    const key = Object.keys(host).find((name) => /^__react(Fiber|InternalInstance)/.test(name));
    for (let fiber = host[key]; fiber; fiber = fiber.return) {
      const props = fiber.stateNode?.props;
      const channel = props?.channel ?? props?.state?.channel;
      if (channel) return channel;
    }
  },
});
