// The cameras as the hub last listed them, and changes to them.

import { api, cameraPath } from "./requests.js";

const changes = new EventTarget();
let asked = 0;
let applied = 0;

export let cameras = [];

export const byName = (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true });
export const cameraNamed = (name) => cameras.find((camera) => camera.name === name);

/** Calls `show` with the cameras now, and after each refresh. */
export function follow(signal, show) {
  changes.addEventListener("change", () => show(cameras), { signal });
  show(cameras);
}

export async function refresh() {
  const turn = ++asked;
  const listed = await api("GET", "cameras");
  if (turn < applied) return;
  applied = turn;
  cameras = listed.cameras.sort(byName);
  changes.dispatchEvent(new Event("change"));
}

async function send(method, path, body) {
  const answer = await api(method, path, body);
  await refresh();
  return answer;
}

export const addCamera = (settings) => send("POST", "cameras", settings);
export const changeCamera = (name, settings) => send("PATCH", cameraPath(name), settings);
export const removeCamera = (name) => send("DELETE", cameraPath(name));

/** Edits `zones` or `masks` as they are stored now, which keeps what somebody else has added meanwhile. */
export async function changeAreas(name, kind, edit) {
  const stored = await api("GET", cameraPath(name));
  return changeCamera(name, { [kind]: edit(stored[kind]) });
}
