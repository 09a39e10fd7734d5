// Controls and waiting edits refer to a node by a handle, which a rename updates. A handle becomes a name only when a
// request is sent, so nothing acts on a name that has since changed.

const handles = new Map();

class Handle {
  constructor(name) { this.name = name; }
  toString() { return this.name; }
  toJSON() { return this.name; }
}

export function handle(name) {
  if (!handles.has(name)) handles.set(name, new Handle(name));
  return handles.get(name);
}

// A group's members follow it.
export function rename(old, to) {
  for (const each of [...handles.values()].filter(({ name }) => name === old || name.startsWith(`${old}[`))) {
    handles.delete(each.name);
    each.name = to + each.name.slice(old.length);
    handles.set(each.name, each);
  }
}

// A shape of the picture, with handles in place of its names.
export function withHandles(thing) {
  const named = ["name", "entry", "source", "target"].filter((key) => key in thing).map((key) => [key, handle(thing[key])]);
  const formula = thing.formula && { ...thing.formula, owner: handle(thing.formula.owner) };
  return { ...thing, ...Object.fromEntries(named), formula };
}
