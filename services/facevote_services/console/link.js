// The one WebSocket. It asks only for what is on the screen, and for nothing while the tab is hidden.

const SILENT_FOR_MS = 12_000; // The hub speaks at least every 5 s.
const RETRY_MS = 1500;

const messages = new EventTarget();
const wishes = new Set();
let socket = null;
let place = null;
let timer = 0;
let announcing = false;

/** Hears messages of one type, and `up` and `down`. Those of a camera are named like `preview door`. */
export function listen(topic, signal, hear) {
  messages.addEventListener(topic, (event) => hear(event.detail), { signal });
}

/** Asks for a camera's `previews` or `maps` until the signal is aborted. */
export function watch(kind, camera, signal) {
  const wish = { kind, camera };
  wishes.add(wish);
  announce();
  signal.addEventListener("abort", () => {
    wishes.delete(wish);
    announce();
  });
}

export function connect() {
  disconnect();
  const address = new URL(`api/live?${new URLSearchParams(place ?? {})}`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  socket = new WebSocket(address);
  socket.onmessage = ({ data }) => take(JSON.parse(data));
  socket.onclose = retry;
  schedule(retry, SILENT_FOR_MS);
}

export function disconnect() {
  clearTimeout(timer);
  if (!socket) return;
  socket.onclose = socket.onmessage = null;
  socket.close();
  socket = null;
}

function retry() {
  disconnect();
  tell("down");
  schedule(connect, RETRY_MS);
}

function schedule(task, afterMs) {
  clearTimeout(timer);
  timer = setTimeout(task, afterMs);
}

function take(message) {
  schedule(retry, SILENT_FOR_MS);
  if ("through" in message) place = { log: message.log ?? place.log, since: message.through };
  if (message.type === "welcome") {
    announce();
    tell("up");
  }
  tell(message.camera ? `${message.type} ${message.camera}` : message.type, message);
}

function tell(topic, detail) {
  messages.dispatchEvent(new CustomEvent(topic, { detail }));
}

function announce() {
  if (announcing) return;
  announcing = true;
  queueMicrotask(() => {
    announcing = false;
    const choice = { previews: [], maps: [] };
    if (!document.hidden) for (const { kind, camera } of wishes) choice[kind].push(camera);
    if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(choice));
  });
}

document.addEventListener("visibilitychange", announce);
