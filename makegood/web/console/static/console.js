// Shortcuts, the check as one types, and small comforts. Every action works without this file.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const CHECK_AFTER_MS = 250;
const REFRESH_MS = 1500;

// No shortcut decides anything by itself: it leads to the button or the field.
function follow(target) {
  if (target.matches("summary")) {
    target.parentElement.open = true;
    target.parentElement.querySelector("textarea, input:not([type=hidden]), button")?.focus();
  } else if (target.matches("input, textarea, [data-focus]")) {
    target.focus();
  } else {
    target.click();
  }
}

function step(by) {
  const rows = all("[data-row]");
  const here = rows.findIndex((row) => row.closest("tr").contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, here + by))]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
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

for (const editor of all("textarea[data-check]")) {
  const verdict = editor.form.querySelector(".verdict");
  let timer;
  const check = async () => {
    const text = editor.value;
    const body = new URLSearchParams(new FormData(editor.form));
    const answer = await fetch(editor.dataset.check, { method: "POST", body, redirect: "error" }).catch(() => null);
    const html = answer?.ok ? await answer.text() : null;
    if (text !== editor.value) return;
    // The server has escaped every word of it.
    if (html === null) verdict.textContent = "It cannot be checked just now. It will be when you send it.";
    else verdict.innerHTML = html;
    verdict.removeAttribute("aria-busy");
  };
  editor.addEventListener("input", () => {
    verdict.setAttribute("aria-busy", "true");
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_AFTER_MS);
  });
  editor.form.addEventListener("submit", () => clearTimeout(timer));
}

// Taking a case or adding a note loads the page again, which must not cost a half-written message.
const editors = all("textarea[data-check]");
const place = (editor) => ["revision", "action"].map((name) => editor.form.elements[name].value) + editor.dataset.check;
const unsent = JSON.parse(sessionStorage.getItem("unsent") ?? "{}");
sessionStorage.removeItem("unsent");
for (const editor of editors.filter((one) => place(one) in unsent)) {
  editor.value = unsent[place(editor)];
  editor.closest("details").open = true;
  editor.dispatchEvent(new Event("input"));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.dataset.sent) return event.preventDefault();
  form.dataset.sent = "yes";
  setTimeout(() => delete form.dataset.sent, 3000);
  if (["take", "note"].includes(form.elements.action?.value)) {
    const edited = editors.filter((editor) => editor.value !== editor.defaultValue);
    sessionStorage.setItem("unsent", JSON.stringify(Object.fromEntries(edited.map((one) => [place(one), one.value]))));
  }
});

for (const form of all(".selectable")) {
  const boxes = all("[name=case]", form);
  const everything = form.querySelector("[data-all]");
  everything.hidden = false;
  form.addEventListener("change", (event) => {
    if (event.target === everything) boxes.forEach((box) => (box.checked = everything.checked));
    const count = boxes.filter((box) => box.checked).length;
    everything.checked = count === boxes.length;
    form.querySelector("[data-selected]").textContent = `${count} selected`;
  });
}

for (const time of all("time")) {
  time.title = time.textContent;
  const parts = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  time.textContent = new Date(time.dateTime).toLocaleString("en-GB", parts);
}

if (document.querySelector("[data-refresh]")) {
  const typing = () => all("textarea").some((field) => field.value || field === document.activeElement);
  const timer = setInterval(() => typing() || (clearInterval(timer), location.reload()), REFRESH_MS);
  // A reload would cancel the way to another page.
  addEventListener("beforeunload", () => clearInterval(timer));
}
