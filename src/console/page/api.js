// Calls to the JSON gateway.

import { childOf } from "./tasks.js";

const CALL_TIMEOUT_MS = 10_000;

/** gRPC's status codes. */
export const Code = { UNKNOWN: 2, PERMISSION_DENIED: 7, UNAVAILABLE: 14, UNAUTHENTICATED: 16 };

export class ApiError extends Error {
  /** @param {number} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error @param {number} code */
export const hasCode = (error, code) => error instanceof ApiError && error.code === code;

/** @param {unknown} error */
export const needsLogin = (error) =>
  hasCode(error, Code.UNAUTHENTICATED) ||
  (error instanceof ApiError && error.message === "etcdserver: user name is empty");

/** Kept for this tab only, so that a reload needs no new login. */
export const credentials = {
  user: () => sessionStorage.getItem("user") ?? "",
  token: () => sessionStorage.getItem("token") ?? "",
  /** @param {string} user @param {string} token */
  set(user, token) {
    sessionStorage.setItem("user", user);
    sessionStorage.setItem("token", token);
  },
};

/** @template T @param {Promise<T>} transfer */
const overNetwork = (transfer) =>
  transfer.catch(() => {
    throw new ApiError(Code.UNAVAILABLE, "the server does not answer");
  });

/** @param {string} path @param {object} request @param {RequestInit} options */
async function post(path, request, options) {
  const token = credentials.token();
  const body = JSON.stringify(request);
  const response = await overNetwork(
    fetch(path, {
      method: "POST",
      headers: token ? { Authorization: token } : {},
      body,
      ...options,
    }),
  );
  if (response.ok) return response;
  // What is not JSON comes from a proxy.
  const failure = await response.json().catch(() => ({}));
  const { code = Code.UNAVAILABLE, message = `HTTP ${response.status}` } =
    typeof failure.error === "object" ? failure.error : failure;
  throw new ApiError(code, message);
}

/**
 * @template {keyof Replies} Path
 * @param {Path} path
 * @param {object} request
 * @param {{signal?: AbortSignal, keepalive?: boolean, timeoutMs?: number}} options
 * @returns {Promise<Replies[Path]>}
 */
export async function call(path, request = {}, options = {}) {
  const attempt = childOf(options.signal);
  const timer = setTimeout(() => attempt.abort(), options.timeoutMs ?? CALL_TIMEOUT_MS);
  try {
    const response = await post(path, request, { ...options, signal: attempt.signal });
    return await overNetwork(response.json());
  } finally {
    clearTimeout(timer);
    attempt.abort();
  }
}

/**
 * Never ends without an error. Unlike EventSource, it can send the token as a header, and it reads
 * no faster than its caller does. Leaving the loop frees the connection.
 * @param {object} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<WatchResponse>}
 */
export async function* watch(request, signal) {
  const stream = childOf(signal);
  try {
    const { body } = await post("/watchkv/v1/watch", request, { signal: stream.signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; reader;) {
      const { value, done } = await overNetwork(reader.read());
      if (done) break;
      const lines = value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        if (signal.aborted) break;
        const { result, error } = JSON.parse(line);
        if (error) throw new ApiError(error.code, error.message);
        yield result;
      }
    }
    throw new ApiError(Code.UNAVAILABLE, "the server ended the watch");
  } finally {
    stream.abort();
  }
}
