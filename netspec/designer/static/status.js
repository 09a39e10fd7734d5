// Telling the user that the page is working, or that something was refused.

import { Refusal } from "./api.js";
import { byId } from "./dom.js";
import { emit } from "./state.js";

const FORGOTTEN = 410;
let timer, jobs = 0;

export function toast(words, className = "") {
  Object.assign(byId("toast"), { textContent: words, className, hidden: false });
  clearTimeout(timer);
  if (className !== "lasting") timer = setTimeout(() => { byId("toast").hidden = true; }, 6000);
}

// The job, with its refusals shown. `aria-busy` tells a screen reader that the page has not settled.
export const told = (job) => async (...given) => {
  document.body.ariaBusy = ++jobs > 0;
  try {
    return await job(...given);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === FORGOTTEN) emit("outdated");
    else toast(error.message, "error");
  } finally {
    emit("status");
    document.body.ariaBusy = --jobs > 0;
  }
};
