// The live page. Steps go to the server in order, and all that is shown comes from its one state.
"use strict";

UNITS.compact = numberFormat({ notation: "compact", maximumSignificantDigits: 3 });

const page = { state: null, stamps: {}, queue: [], answers: [], isSending: false, awaited: 0, writing: 0 };
const form = new StudyForm(one("aside"), (edits) => take({ do: "edit", edits }));
const browser = new ZoneBrowser(one("#where"), null, chooseZone);
const actions = new PlaceActions(one(".actions"), (edits) => take({ do: "edit", edits }));

function chooseZone(zone) {
  if (zone !== null) actions.choose(page.zones.ids[zone], page.zones.provinces?.[zone]);
}

function warn(id, text) {
  one(id).hidden = !text;
  one(".text", one(id)).textContent = text ?? "";
}

// Gives the step's refusal, or null, once the plan that follows it has been drawn.
function take(step) {
  return new Promise((settle) => {
    page.queue.push({ step, settle });
    if (!page.isSending) send();
    showStatus();
  });
}

// Steps that are made while the server plans go to it together, once it has answered.
async function send() {
  page.isSending = true;
  warn("#refusal", "");
  while (page.queue.length) {
    const batch = page.queue.splice(0, 200);
    const json = { study: page.state.study.name, steps: batch.map(({ step }) => step) };
    const failed = ({ message }) => ({ refusals: batch.map(() => message), version: page.awaited });
    const { refusals, version } = await api("/api/steps", { json }).catch(failed);
    page.awaited = version;
    page.answers.push(...batch.map(({ settle }, n) => () => settle(refusals[n])));
    if (refusals.some(Boolean)) warn("#refusal", [...new Set(refusals.filter(Boolean))].join(" "));
  }
  page.isSending = false;
  showStatus();
}

// The figures are dimmed from the moment of a change until its plan is drawn.
function showStatus() {
  const { study, version } = page.state;
  const isBusy = page.isSending || study?.busy || version < page.awaited;
  const status = one("#status");
  status.className = isBusy ? "busy" : page.writing ? "writing" : "ready";
  status.textContent = status.dataset[status.className];
  one("#results").setAttribute("aria-busy", Boolean(isBusy));
  all("[data-download]").forEach((button) => (button.disabled = isBusy));
  // Only now, so that the form never goes back to a value that a waiting step will replace.
  if (!isBusy && page.isFormStale && page.form) form.show(page.form);
  page.isFormStale = isBusy;
  if (!isBusy) page.answers.splice(0).forEach((answer) => answer());
}

// HTML comes only from the server's templates, which escape users' text.
function fill(id, html) {
  const root = one(id);
  const [focused, scrolled] = [root.contains(document.activeElement) && document.activeElement, one(".scroll", root)?.scrollLeft];
  root.innerHTML = html;
  fitTables(root);
  if (scrolled) one(".scroll", root)?.scrollTo(scrolled, 0);
  const same = (each) => each.ariaLabel === focused.ariaLabel && each.tagName === focused.tagName;
  if (focused) all("button, [tabindex]", root).find(same)?.focus({ preventScroll: true });
}

const PARTS = {
  outlines: (outlines) => browser.setOutlines(outlines),
  zones(zones) {
    page.zones = zones;
    browser.show(zones);
    actions.offer(zones.interventions);
  },
  headlines: (parts) => Object.entries(parts).forEach(([id, html]) => fill(`#${id}`, html)),
  form: (data) => Object.assign(page, { form: data, isFormStale: true }),
  curve(html) {
    fill("#curve", html);
    new Chart(one("#curve .chart"));
  },
  scenarios: (html) => fill("#compared", html),
};

function show(state) {
  const { study, opening } = state;
  const isNewStudy = !page.state || page.state.study?.name !== study?.name;
  if (state.saved !== page.state?.saved) fill("#saved", state.saved);
  page.state = state;
  all("[data-needs=study]").forEach((part) => (part.hidden = !study));
  one("#welcome").hidden = Boolean(study);
  if (isNewStudy) one("#sources").open = !study;
  if (isNewStudy) scrollTo(0, 0);
  warn("#problem", state.problem);
  one("#opening").hidden = !opening;
  if (opening) showOpening(opening);
  if (study) showStudy(study);
  showStatus();
}

function showOpening({ stage, done, total }) {
  if (one("#stage").textContent !== stage) one("#stage").textContent = stage;
  if (done) Object.assign(one("#progress"), { max: total, value: done });
  else one("#progress").removeAttribute("value");
}

function showStudy(study) {
  one("#title").textContent = study.title || one("#title").dataset.demo;
  one("#synthetic").hidden = !study.synthetic;
  Object.entries(study.can).forEach(([id, can]) => one(`#${id}`).setAttribute("aria-disabled", !can));
  Object.entries(study.parts).forEach(([name, part]) => PARTS[name](part));
  page.stamps = study.stamps;
  one("#results").dataset.plan = study.plan;
}

// One request at a time, each for a newer state than the last, so none can arrive out of order.
async function follow() {
  for (;;) {
    const query = new URLSearchParams({ after: page.state?.version ?? "", has: Object.values(page.stamps) });
    const state = await api(`/api/state?${query}`).catch(() => ({ stopped: true }));
    if (state.stopped) break;
    show(state);
  }
  one("#stopped").hidden = false;
  all("#desk, #data, #bar .tools").forEach((part) => (part.inert = true));
  all("#opening, #status").forEach((part) => (part.hidden = true));
}

async function download(name) {
  page.writing += 1;
  showStatus();
  try {
    const response = await request(`/api/download/${name}?plan=${page.state.study.plan}`);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(element("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    warn("#refusal", error.message);
  }
  page.writing -= 1;
  showStatus();
}

const ask = (path, json) => api(path, { json }).catch((error) => warn("#refusal", error.message));

document.addEventListener("click", ({ target }) => {
  const { do: step, name, confirm: question, download: file, saved } = target.dataset;
  const row = target.closest("#change [data-zone-id]");
  if (row) browser.choose(page.zones.ids.indexOf(row.dataset.zoneId));
  if (step && (!question || confirm(question))) take({ do: step, name });
  if (file) download(file);
  if (saved) ask("/api/open", { study: "saved", name: saved });
});
document.addEventListener("keydown", (event) => {
  const step = (event.ctrlKey || event.metaKey) && { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
  if (step && page.state.study && !event.target.matches("input[type=text], input[type=search], input:not([type])")) take({ do: step });
});
one("#keep").addEventListener("submit", (event) => {
  event.preventDefault();
  take({ do: "keep", name: one("#scenario-name").value });
  event.target.reset();
});
one("#demo").addEventListener("click", () => ask("/api/open", { study: "demo" }));
one("#cancel").addEventListener("click", () => ask("/api/cancel", {}));
one("#dismiss").addEventListener("click", () => warn("#refusal", ""));
one("#language").search = new URLSearchParams({ key: KEY, language: one("#language").dataset.language });

new FileIntake(one("#files"));
follow();
