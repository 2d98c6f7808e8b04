// Keyboard shortcuts.

const TYPING = "textarea, select, input:not([type=range])";

/**
 * `actions` has a function for each key, named as in "space", "1", "shift+arrowup" or "mod+z".
 * One that returns false leaves the key to the actions that were given later.
 * Space always plays, as in any music program, so it is Enter that presses a button.
 */
export function onKeys(actions, signal) {
  const actionFor = ({ target, key }, name) => {
    const slides = target.matches("[type=range]") && /^(Arrow|Home|End)/.test(key);
    return !slides && !target.matches(TYPING) && actions[name];
  };
  const press = (event) => {
    const action = !event.defaultPrevented && actionFor(event, nameOf(event));
    const isHeldSpace = event.key === " " && (event.repeat || event.type === "keyup");
    if (action && (isHeldSpace || (event.type === "keydown" && action() !== false)))
      event.preventDefault();
  };
  for (const type of ["keydown", "keyup"]) addEventListener(type, press, { signal });
}

function nameOf({ key, altKey, ctrlKey, metaKey, shiftKey }) {
  const isShifted = shiftKey && (ctrlKey || metaKey || key.length > 1);
  const modifiers = [altKey && "alt", (ctrlKey || metaKey) && "mod", isShifted && "shift"];
  return [...modifiers.filter(Boolean), key === " " ? "space" : key.toLowerCase()].join("+");
}
