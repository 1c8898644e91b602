// Shortcuts, the check as one types, and small comforts. Every action works without this file.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const FIELD = "textarea, select, input:not([type=checkbox], [type=hidden])";
const CHECK_AFTER_MS = 250;
const WATCH_MS = { following: 1500, otherwise: 5000 };

const post = (url, form, section) => {
  const body = new URLSearchParams(new FormData(form));
  body.set("do", section);
  return fetch(url, { method: "POST", body, redirect: "manual" }).catch(() => null);
};

// A page that answers a form stands in the history as the form's page, so nothing is sent twice.
if (document.body.dataset.postedFrom) history.replaceState(null, "", document.body.dataset.postedFrom);
addEventListener("pageshow", (event) => event.persisted && location.reload());

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.dataset.sent) return event.preventDefault();
  form.dataset.sent = "yes";
  setTimeout(() => delete form.dataset.sent, 3000);
});

// The second half of a double click may land on a button that the first half put there.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-decides]")) event.preventDefault();
});

// Keys. None of them decides anything, or puts the focus on a button that does.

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
    field.form.querySelector(`button[value="${field.dataset.enter}"]`).click();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.target.matches(FIELD)) return keyInField(event, event.target);
  if (event.target.matches("[data-decides]")) {
    // Whoever is typing has strayed here, and their next space would press it.
    if (event.repeat) event.preventDefault();
    if (event.key.length === 1 && event.key !== " ") event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // On a Thai or Russian layout, go by the key's place.
  const key = /^[\x20-\x7e]+$/.test(event.key) ? event.key : event.code.replace("Key", "").toLowerCase();
  const target = all("[data-key]").find((element) => element.dataset.key === key);
  if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (key === "x") document.activeElement.closest("tr")?.querySelector("[name=case]")?.click();
  else if (target) follow(target);
  else return;
  event.preventDefault();
});

// Whoever opens "Decline" may start typing at once.
for (const summary of all(".decide summary")) {
  summary.addEventListener("click", (event) => {
    if (summary.parentElement.open || event.pointerType === "touch") return;
    event.preventDefault();
    open(summary);
  });
}

// The check of a text as it is typed.

for (const editor of all("textarea[data-check]")) {
  const verdict = editor.closest("details").querySelector(".verdict");
  let timer;
  const check = async () => {
    const text = editor.value;
    const answer = await post(editor.dataset.check, editor.form, editor.name.split(".")[0]);
    const html = answer?.ok ? await answer.text() : null;
    if (text !== editor.value) return;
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

for (const form of all("form[data-scope]")) {
  const place = `typed ${form.dataset.scope}`;
  const held = JSON.parse(sessionStorage.getItem(place));
  const texts = held && held.token !== form.dataset.received ? held.texts : {};
  sessionStorage.removeItem(place);
  form.addEventListener("input", ({ target }) => {
    if (!target.name.includes(".")) return;
    texts[target.name] = target.value;
    sessionStorage.setItem(place, JSON.stringify({ token: form.elements.token.value, texts }));
    // What was said of the field's old text, such as a sum to pay, no longer holds.
    all("[data-of]", form).find((said) => said.dataset.of.split(" ").includes(target.name))?.remove();
  });
  let homeless = false;
  for (const [name, value] of Object.entries(texts)) {
    let field = form.elements[name];
    if (!field || field.matches(":disabled")) {
      field = form.appendChild(Object.assign(document.createElement("input"), { type: "hidden", name }));
      homeless = true;
    }
    field.value = value;
    field.closest("details")?.setAttribute("open", "");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  // The server shows text whose field has gone.
  if (homeless) post("/typed", form, "").then((answer) => answer?.type === "opaqueredirect" && location.reload());
}

// A page that is out of date says so. Only one with nothing to decide reloads, and never under a reader.

const outdated = document.querySelector("[data-watched]");
if (outdated && !document.body.dataset.postedFrom) {
  const following = "follows" in outdated.dataset;
  const busy = () => !getSelection().isCollapsed || document.activeElement.matches(FIELD);
  let leaving = false;
  const look = async () => {
    const headers = { "X-Makegood-Watch": "yes" };
    const answer = document.hidden ? null : await fetch(location.href, { headers, redirect: "error" }).catch(() => null);
    const changed = answer?.ok && (await answer.text()) !== outdated.dataset.watched;
    if (changed && following && !busy() && !leaving) return location.reload();
    if (changed) outdated.hidden = false;
    setTimeout(look, following ? WATCH_MS.following : WATCH_MS.otherwise);
  };
  setTimeout(look, WATCH_MS.following);
  // A reload would cancel the way to another page.
  addEventListener("beforeunload", () => (leaving = true));
}

for (const list of all(".selectable")) {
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

for (const time of all("time")) {
  time.title = time.textContent;
  const parts = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  time.textContent = new Date(time.dateTime).toLocaleString("en-GB", parts);
}
