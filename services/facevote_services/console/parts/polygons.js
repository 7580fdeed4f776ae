// The geometry of zones and masks. Corners are shares of the frame's width and height.

export const share = (value) => Math.round(1000 * Math.min(Math.max(value, 0), 1)) / 1000;

/** A zone is known by its name, and a mask by its corners. */
export const sameArea = (a, b) => JSON.stringify(a.name ?? a) === JSON.stringify(b.name ?? b);

/** Where in the list a new corner goes: into the side that it lengthens least. */
export function slotFor(corners, point) {
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const detours = corners.map((corner, i) => {
    const next = corners[(i + 1) % corners.length];
    return distance(corner, point) + distance(point, next) - distance(corner, next);
  });
  return detours.indexOf(Math.min(...detours)) + 1;
}

/** False if the corners all lie on one line. */
export const enclosesSomething = ([[x0, y0], ...rest]) =>
  rest.some(([x1, y1]) => rest.some(([x2, y2]) => Math.abs((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)) > 1e-7));
