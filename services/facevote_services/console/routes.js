// Addresses within the console: `#/page/camera?filters`.

export function href(page, camera, filters = {}) {
  const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value)).toString();
  return `#/${page}${camera ? `/${encodeURIComponent(camera)}` : ""}${query ? `?${query}` : ""}`;
}

export function route() {
  const [, page, camera, query] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  // Unlike decodeURIComponent, this does not throw on a stray percent sign.
  const name = new URLSearchParams(`name=${(camera ?? "").replace(/[+&]/g, encodeURIComponent)}`).get("name");
  return { page, name, query: new URLSearchParams(query) };
}
