// Line icons, on a grid of 24.

import { svg } from "../dom.js";

const PATHS = {
  live: "M4 5h7v6H4zM13 5h7v6h-7zM4 13h7v6H4zM13 13h7v6h-7z",
  why: "M12 4l8 4.5-8 4.5-8-4.5zM4 12.5l8 4.5 8-4.5M4 16.5l8 4.5 8-4.5",
  cameras: "M3 7h12v10H3zM15 11l6-3.5v9L15 13",
  events: "M4 4h16v16H4zM9 10a3 3 0 1 0 6 0 3 3 0 1 0-6 0M7 20a5 4.5 0 0 1 10 0",
  throughput: "M3 13h4l3-8 4 14 3-6h4",
  theme: "M4 12a8 8 0 1 0 16 0 8 8 0 1 0-16 0M12 4v16M12 8h6M12 12h8M12 16h6",
  add: "M12 5v14M5 12h14",
  mask: "M4 12a8 8 0 1 0 16 0 8 8 0 1 0-16 0M6.5 6.5l11 11",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  back: "M14 6l-6 6 6 6",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
