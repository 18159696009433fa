// A trajectory as elements. What an agent wrote only ever becomes text nodes.

const LONG_TEXT = 700;
const ONE_LINE = 100;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

// JavaScript would round a long numeric id, and two different ones could look the same.
function keepDigits(_, value, context) {
  return context && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value;
}

function spelt(value) {
  if (typeof value === "string") return value;
  const text = JSON.stringify(value, null, 2);
  return text.length <= ONE_LINE ? text.replace(/\n\s*/g, " ") : text;
}

function folded(tag, value, longest = LONG_TEXT) {
  const text = spelt(value);
  const whole = element(tag, "", text);
  if (text.length <= longest) return whole;
  const start = text.slice(0, 2 * ONE_LINE).replace(/\s+/g, " ");
  return element("details", "", element("summary", "", `${start}… (${text.length.toLocaleString()} characters)`), whole);
}

function line(who, className, ...content) {
  return element("div", `event ${className}`, element("span", "", who), element("div", "", ...content));
}

function callLine(call, step, together) {
  const tone = { ok: "good", error: "bad" }[call.status] ?? "plain";
  const about = [together && "in parallel", call.agent && `by ${call.agent}`, call.via && `inside ${call.via.join(" > ")}`];
  const heading = element(
    "div",
    "",
    element("code", "", call.name),
    element("span", `badge ${tone}`, call.status ?? "no result"),
    element("small", "muted", about.filter(Boolean).join(", ")),
  );
  const args = call.args_unknown ? "(arguments not recorded)" : (call.raw_args ?? call.args);
  const output = "output" in call && folded("pre", `→ ${spelt(call.output)}`);
  return line(`step ${step}`, "", heading, args && folded("pre", args), output);
}

function eventLines(events) {
  const inTurn = new Map();
  for (const { turn } of events) inTurn.set(turn, (inTurn.get(turn) ?? 0) + 1);
  let step = 0;
  return events.map((event) => {
    if (event.kind === "tool_call") return callLine(event, ++step, "turn" in event && inTurn.get(event.turn) > 1);
    if (event.kind === "intervention") {
      return line("a person", "user", element("p", "", [event.action ?? "stepped in", event.tool, event.note].filter(Boolean).join(" ")));
    }
    return event.role !== "system" && line(event.agent ?? event.role, event.role, element("p", "", event.text));
  });
}

function traceElements(trace) {
  const said = new Set(trace.events.map((event) => event.text));
  const part = (name, tag, longest) =>
    name in trace && line(name.replace("_", " "), name === "input" ? "user" : "", folded(tag, trace[name], longest));
  const unsaid = (name) => !said.has(trace[name]) && part(name, "p", Infinity);
  return [
    part("instructions", "p", 2 * ONE_LINE),
    part("initial_state", "pre"),
    unsaid("input"),
    ...eventLines(trace.events),
    unsaid("answer"),
    part("final_state", "pre"),
    part("stop_reason", "p"),
    part("reference", "p"),
  ].filter(Boolean);
}
