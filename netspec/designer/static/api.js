// Asking the server.

export class Refusal extends Error {
  constructor(status, problems) {
    super(problems.slice(0, 3).map(({ message, hint }) => (hint ? `${message}: ${hint}` : message)).join("\n"));
    this.status = status;
  }
}

const refusal = (status, message) => new Refusal(status, [{ message }]);

export async function ask(name, body = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw refusal(0, "netspec design has stopped. Copy any unsaved text before you close this page.");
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
