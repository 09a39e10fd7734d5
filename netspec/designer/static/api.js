// Asking the server.

export class Refusal extends Error {
  constructor(status, problems) {
    super(problems.slice(0, 3).map(({ message, hint }) => (hint ? `${message}: ${hint}` : message)).join("\n"));
    this.status = status;
  }
}

const refusal = (status, message) => new Refusal(status, [{ message }]);

const STOPPED = `netspec design has stopped. Start it again with --port ${location.port} and open its new address: your unsaved work is offered there.`;

export const ask = (name, body = {}) => post(`api/${name}`, JSON.stringify(body));
export const upload = (file) => post(`table?name=${encodeURIComponent(file.name)}`, file);

// A request that fails for one case, weight or table says so in its own panel.
export async function orElse(request, fallback) {
  try {
    return await request;
  } catch (error) {
    if (error.status !== 422) throw error;
    return { ...fallback, refusal: error.message };
  }
}

async function post(path, body) {
  const response = await fetch(path, { method: "POST", body }).catch(() => {
    throw refusal(0, STOPPED);
  });
  const isJson = response.headers.get("content-type") === "application/json";
  if (response.ok) return isJson ? response.json() : response.blob();
  if (isJson) throw new Refusal(response.status, (await response.json()).problems);
  throw refusal(response.status, "netspec failed on this; the terminal says why.");
}

// A job that never runs twice at once. Asked for while it runs, it runs once more, on the state as it is then.
export function latest(job) {
  let running = null, again = false;
  return () => {
    again = true;
    running ??= (async () => {
      try {
        while (again) {
          again = false;
          await job();
        }
      } finally {
        running = null;
      }
    })();
    return running;
  };
}
