// What the page knows beside the text, and the events by which its parts follow one another:
//
//   text      the text has changed
//   checked   `state.design` is of the new text
//   drawn     the picture and `state.survey` are too
//   columns   with the list of the table's columns
//   selected  with the node or edge that is selected, also after each drawing
//   case      `state.values` or `state.held` has changed
//   dragged   the values have followed `state.drag`
//   progress  with the news of a training
//   scored    with the scores, the checks and the wrong cells of a truth table
//   loading   the file is about to replace the text
//   saved     the text that counts as saved has changed
//   failed    with the problems of a training that gave no weights
//   outdated  the server must be asked again about the same text
//   status    buttons may need enabling

export const state = {
  file: null,
  variant: null,
  theme: "light",
  around: null,
  design: null, // the server's first answer on a text, with that text
  view: null, // what the picture on the stage was drawn from
  survey: { controls: [], problems: [] },
  values: new Map(), // the inputs that the user has set
  held: new Map(), // from the handle of a node to the value at which it is clamped
  watched: null, // the selected node, unless it is an input
  drag: null, // a number that is being dragged, and is not in the text yet
  training: null, // { id, problems, result } until it is accepted or discarded
  named: null, // a node that the mouse has just made, to be selected
};

export const held = () => Object.fromEntries(state.held);

const events = new EventTarget();
export const on = (type, listener) => events.addEventListener(type, ({ detail }) => listener(detail));
export const emit = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));
