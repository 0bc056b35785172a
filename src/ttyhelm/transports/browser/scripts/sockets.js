// Follows the page's WebSockets, because a terminal ends when its socket does.

const sockets = {
  lastHeard: null,
  lastUsed: null,
  closedByPage: new WeakSet(),
  onMessage: new Set(), // before the page's own listeners
  onClose: new Set(),
};

if (window.WebSocket) {
  const { send, close } = WebSocket.prototype;
  WebSocket.prototype.send = function (...args) {
    sockets.lastUsed = this;
    return send.apply(this, args);
  };
  WebSocket.prototype.close = function (...args) {
    if (this.readyState <= this.OPEN) sockets.closedByPage.add(this);
    return close.apply(this, args);
  };
  window.WebSocket = new Proxy(WebSocket, {
    construct(...args) {
      const socket = Reflect.construct(...args);
      socket.addEventListener("message", (event) => {
        sockets.lastHeard = socket;
        sockets.onMessage.forEach((listener) => listener(event));
      });
      socket.addEventListener("close", (event) => sockets.onClose.forEach((listener) => listener(event)));
      return socket;
    },
  });
}

// The socket whose message the page is handling right now, if any.
function speakingSocket() {
  const event = window.event;
  return event?.type === "message" && event.target instanceof WebSocket ? event.target : null;
}

function isOpen(socket) {
  return socket.readyState === socket.OPEN;
}
