// Shortcuts, the keeping of typed text, and small comforts. Every action works without this file.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const FIELD = "textarea, select, input:not([type=checkbox], [type=hidden])";
const CHECK_AFTER_MS = 250;
const GIVE_UP_MS = 30000;
const WATCH_MS = { following: 1500, otherwise: 5000 };
// On a Mac, Option alone types letters. Elsewhere, Ctrl with Alt does.
const ON_A_MAC = /Mac|iPad|iPhone/.test(navigator.platform);

const fieldNamed = (name) => document.querySelector(`main [name="${CSS.escape(name)}"]:enabled`);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const ask = (url, options) => fetch(url, { signal: AbortSignal.timeout(GIVE_UP_MS), ...options }).catch(() => null);

function post(url, form, section) {
  const body = new URLSearchParams(new FormData(form));
  body.set("do", section);
  return ask(url, { method: "POST", body });
}

// A page that answers a form stands in the history as the form's page, so nothing is sent twice.
if (document.body.dataset.postedFrom) history.replaceState(null, "", document.body.dataset.postedFrom);
addEventListener("pageshow", (event) => event.persisted && location.reload());

let lastField = null;
document.addEventListener("focusin", ({ target }) => target.matches(FIELD) && (lastField = target));

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.method !== "post") return;
  const stays = button?.matches("[data-stays]");
  if (stays) lastField?.focus({ preventScroll: true });
  if (stays || form.dataset.busy) event.preventDefault();
  if (form.dataset.busy) return;
  form.dataset.busy = form.dataset.sent = "yes";
  if (!stays) return setTimeout(() => delete form.dataset.busy, 3000);
  const shown = await sendInPlace(button.getAttribute("formaction") ?? form.action, form, button.value);
  // The address may still name the section of an earlier answer.
  if (shown) history.replaceState(null, "", location.pathname + location.search);
  else warn("The console did not answer, so that may not have been done. Your text is still here.");
  delete form.dataset.busy;
});

function warn(textContent) {
  document.querySelector(".alert")?.remove();
  document.querySelector("main").prepend(element("p", { className: "banner bad alert", role: "alert", textContent }));
}

// The second half of a double click may land on a button that the first half put there.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-decides]")) event.preventDefault();
});

// Keys. A letter alone is never a shortcut. None decides anything, or puts the focus on a button that does.

function open(summary) {
  summary.parentElement.open = true;
  (summary.parentElement.querySelector(FIELD) ?? summary).focus();
}

function follow(target) {
  if (target.matches("summary")) open(target);
  else if (target.matches("a, button")) target.click();
  else target.focus();
}

function step(by) {
  const rows = all("[data-row]");
  const here = rows.findIndex((row) => row.closest("tr").contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, here + by))]?.focus();
}

function keyInField(event, field) {
  if (event.key === "Escape") field.blur();
  const finished = event.key === "Enter" && (field.matches("input") || event.ctrlKey || event.metaKey);
  if (finished && field.dataset.enter) {
    event.preventDefault();
    field.form.querySelector(`button[value="${field.dataset.enter}"]`)?.click();
  }
}

function shortcut(event) {
  // On a Thai or Russian layout, go by the key's place.
  const key = (/^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
  const target = all("[data-key]").find((one) => one.dataset.key === key);
  if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (key === "x") document.activeElement.closest("tr")?.querySelector("[name=case]")?.click();
  else if (target) follow(target);
  else return;
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.altKey && event.ctrlKey === ON_A_MAC && !event.metaKey && !event.shiftKey) return shortcut(event);
  if (event.target.matches(FIELD)) return keyInField(event, event.target);
  if (event.target.matches("button, summary, a")) {
    // Whoever is typing has strayed here, and their next space or Enter would press it.
    if (event.repeat && [" ", "Enter"].includes(event.key)) event.preventDefault();
    if (event.key.length === 1 && event.key !== " " && !event.ctrlKey && !event.metaKey) event.target.blur();
  }
});

// Whoever opens "Decline" may start typing at once.
document.addEventListener("click", (event) => {
  const summary = event.target.closest(".decide summary");
  if (!summary || summary.parentElement.open || event.pointerType === "touch") return;
  event.preventDefault();
  open(summary);
});

// The check of a text as it is typed.

function checkAsTyped(editor) {
  const verdict = editor.closest("details").querySelector(".verdict");
  let timer;
  const check = async () => {
    if (!verdict.isConnected) return;
    const text = editor.value;
    const answer = await post(editor.dataset.check, editor.form, editor.name.split(".")[0]);
    const html = answer?.ok && !answer.redirected ? await answer.text() : null;
    if (text !== editor.value || !verdict.isConnected) return;
    // The verdict moves the buttons, and a click that has begun would miss.
    if (document.querySelector("button:active")) return (timer = setTimeout(check, CHECK_AFTER_MS));
    // A reason may have been typed while the answer was on its way.
    const reasons = all("input", verdict).map((one) => [one.name, one.value, one === document.activeElement]);
    // The server has escaped every word of it.
    if (html !== null) verdict.innerHTML = html;
    verdict.toggleAttribute("data-unchecked", html === null);
    verdict.removeAttribute("aria-busy");
    for (const [name, value, focused] of reasons) {
      const field = editor.form.elements[name];
      if (field) field.value = value;
      if (field && focused) field.focus();
    }
  };
  editor.addEventListener("input", () => {
    verdict.setAttribute("aria-busy", "true");
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_AFTER_MS);
  });
}

// The server keeps the text of every form that reaches it. Until one does, this tab holds it.

let typed = {};
// It outlasts the page's form, since a login or a failure may stand in for that.
const scope = document.querySelector("form[data-scope]")?.dataset.scope;
const PLACE = `typed ${scope}`;

document.addEventListener("input", ({ target: { form, name, value } }) => {
  if (!scope || !name.includes(".")) return;
  typed[name] = value;
  // Once the form has left, the server's receipt for it does not cover what is typed.
  const token = form.dataset.sent ? null : form.elements.token.value;
  sessionStorage.setItem(PLACE, JSON.stringify({ token, texts: typed }));
  // What was said of the field's old text, such as a sum to pay, no longer holds.
  all("[data-of]", form).find((said) => said.dataset.of.split(" ").includes(name))?.remove();
});

function heldFor(form) {
  const held = JSON.parse(sessionStorage.getItem(PLACE));
  return held && held.token !== form.dataset.received ? held.texts : {};
}

function putBack(form, texts) {
  if (form.dataset.scope) {
    sessionStorage.removeItem(PLACE);
    typed = {};
  }
  let homeless = false;
  for (const [name, value] of Object.entries(texts)) {
    homeless ||= !fieldNamed(name);
    const field = fieldNamed(name) ?? form.appendChild(element("input", { type: "hidden", name }));
    field.value = value;
    field.closest("details")?.setAttribute("open", "");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  // The server shows text whose field has gone.
  if (homeless && form.dataset.scope) sendInPlace("/typed", form, "");
}

// A browser drops the keys that are pressed while it loads a page. So whatever leaves a person on the same
// page, such as Take or Add note, replaces it in one step, with their text and their cursor.

async function sendInPlace(url, form, section) {
  const sent = Object.fromEntries(new FormData(form));
  form.dataset.sent = "yes";
  const page = await pageIn(await post(url, form, section));
  if (page) show(page, sent);
  return Boolean(page);
}

async function pageIn(answer) {
  const page = new DOMParser().parseFromString((await answer?.text().catch(() => "")) ?? "", "text/html");
  return page.querySelector("main#main") && page;
}

// `sent` is the text that the new page already knows of.
function show(page, sent = {}) {
  const old = document.activeElement.matches(FIELD) ? document.activeElement : null;
  const { selectionStart, selectionEnd, value: before } = old ?? {};
  const opened = document.querySelector(".decide details[open]")?.id;
  const later = Object.entries(typed).filter(([name, text]) => text !== sent[name]);
  document.title = page.title;
  all("[autofocus]", page).forEach((field) => field.removeAttribute("autofocus"));
  document.body.replaceWith(page.body);
  if (opened) document.getElementById(opened)?.setAttribute("open", "");
  setUp();

  const form = document.querySelector("main form");
  if (!form) return;
  const field = old && homeFor(old, form);
  // A field that the server emptied, such as a note that was added, keeps only what was typed after it.
  const rest = (name, text) =>
    fieldNamed(name)?.value === "" && text.startsWith(sent[name] ?? "") ? text.slice(sent[name]?.length) : text;
  putBack(form, Object.fromEntries(later.map(([name, text]) => [name, rest(name, text)])));
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  field.focus({ preventScroll: field !== old });
  const gone = Math.max(0, before.length - field.value.length);
  field.setSelectionRange?.(Math.max(0, selectionStart - gone), Math.max(0, selectionEnd - gone));
}

// The new page's field of the same name. If it has none, the old one moves in.
function homeFor(old, form) {
  const twin = fieldNamed(old.name);
  if (twin?.matches(FIELD)) return twin;
  if (old.matches("select")) return null;
  twin?.remove();
  const card = element("section", { className: "card stack unsent" });
  card.append(element("h2", { textContent: "You were typing here" }), old.closest("label"));
  form.prepend(card);
  return old;
}

// A page that is out of date says so. Only one with nothing to decide renews itself, and never under a reader.

let leaving = false;
addEventListener("beforeunload", () => (leaving = true));

function watch(outdated) {
  const following = "follows" in outdated.dataset;
  const idle = () =>
    outdated.isConnected && !leaving && getSelection().isCollapsed && !document.querySelector("form[data-busy]");
  const look = async () => {
    if (!outdated.isConnected) return;
    const headers = { "X-Makegood-Watch": "yes" };
    const answer = document.hidden ? null : await ask(location.href, { headers, redirect: "error" });
    if (answer?.ok && (await answer.text()) !== outdated.dataset.watched) {
      const fresh = following && idle() ? await ask(location.href, { redirect: "error" }) : null;
      const page = fresh?.ok && (await pageIn(fresh));
      if (page && idle()) return show(page);
      outdated.hidden = false;
    }
    setTimeout(look, following ? WATCH_MS.following : WATCH_MS.otherwise);
  };
  setTimeout(look, WATCH_MS.following);
}

function countSelected(list) {
  const boxes = all("[name=case]", list);
  const everything = list.querySelector("[data-all]");
  everything.hidden = false;
  list.addEventListener("change", (event) => {
    if (event.target === everything) boxes.forEach((box) => (box.checked = everything.checked));
    const count = boxes.filter((box) => box.checked).length;
    everything.checked = count === boxes.length;
    list.querySelector("[data-selected]").textContent = `${count} selected`;
  });
}

function inLocalTime(time) {
  time.title = time.textContent;
  const parts = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  time.textContent = new Date(time.dateTime).toLocaleString("en-GB", parts);
}

function setUp() {
  all("textarea[data-check]").forEach(checkAsTyped);
  all(".selectable").forEach(countSelected);
  all("time").forEach(inLocalTime);
  if (!document.body.dataset.postedFrom) all("[data-watched]").forEach(watch);
}

setUp();
for (const form of all("form[data-scope]")) putBack(form, heldFor(form));
