// The left pane shows the data or the text.

import { byId } from "./dom.js";

const TABS = ["data", "text"];

export function showTab(name) {
  for (const tab of TABS) {
    byId(tab).hidden = tab !== name;
    byId(`${tab}-tab`).ariaSelected = tab === name;
  }
}

for (const tab of TABS) byId(`${tab}-tab`).onclick = () => showTab(tab);
