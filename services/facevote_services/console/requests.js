// Requests to the hub, and what this visitor may do.

/** Fires `refused` when the hub wants a token. */
export const session = Object.assign(new EventTarget(), { mayWrite: false });

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const READ_WITHIN_MS = 15_000;

export async function api(method, path, body) {
  let response;
  try {
    const signal = method === "GET" ? AbortSignal.timeout(READ_WITHIN_MS) : null;
    const headers = body ? { "Content-Type": "application/json" } : {};
    response = await fetch(`api/${path}`, { method, headers, signal, body: body && JSON.stringify(body) });
  } catch {
    throw new ApiError("the service is not answering", 0);
  }
  if (response.ok) return response.status === 204 ? null : response.json();
  if (response.status === 401 && path !== "session") session.dispatchEvent(new Event("refused"));
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `the service answered with status ${response.status}`, response.status);
}

export const cameraPath = (name) => `cameras/${encodeURIComponent(name)}`;
