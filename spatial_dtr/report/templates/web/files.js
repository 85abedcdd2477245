// Dropped files. The server keeps them, and writes the screen that says how far they were read.
"use strict";

class FileIntake {
  constructor(root) {
    [this.screen, this.status, this.refused] = [".screen", "output", ".refused"].map((part) => one(part, root));
    this.turn = Promise.resolve();
    const [picker, fold] = [one("input[type=file]", root), root.closest("details")];
    // Reading takes time, so it waits until the files are in view.
    fold.addEventListener("toggle", () => fold.open && this.inTurn());
    picker.addEventListener("change", () => {
      this.send([...picker.files]);
      picker.value = "";
    });
    for (const type of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(type, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        root.classList.toggle("over", type === "dragover");
        if (type !== "drop") return;
        fold.open = true;
        root.scrollIntoView();
        this.send([...event.dataTransfer.files]);
      });
    }
    root.addEventListener("submit", (event) => {
      event.preventDefault();
      const data = new FormData(event.target);
      this.act(event.target.dataset.action, Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name)])));
    });
    root.addEventListener("click", ({ target }) => {
      const { choose, act, item, tick, more } = target.dataset;
      if (choose !== undefined) picker.click();
      if (act) this.act(act, item ? { item: [item] } : {});
      if (target.name?.startsWith("role-")) this.untickRivals(target);
      if (tick) all(tick, root).forEach((box) => (box.checked = true));
      if (more !== undefined) target.insertAdjacentElement("beforebegin", Object.assign(target.previousElementSibling.cloneNode(), { value: "" })).focus();
    });
  }

  // A file that is not used has no other role.
  untickRivals(box) {
    const rivals = all(`[name="${box.name}"]`, box.form).filter((each) => each !== box && [each.value, box.value].includes("unused"));
    rivals.forEach((each) => (each.checked = false));
  }

  send(files) {
    this.inTurn(async (refusals) => {
      const spare = [];
      for (const file of files) {
        this.status.textContent = fillIn(this.status.dataset.sending, file);
        const path = `/api/files/upload?${new URLSearchParams({ name: file.name, size: file.size })}`;
        try {
          await api(path); // A browser would send the whole file before it heard a refusal.
          spare.push(...(await api(path, { method: "PUT", body: file })).spare);
        } catch (error) {
          refusals.push(error.message);
        }
      }
      return spare.length ? fillIn(this.status.dataset.spare, { names: spare.join(", ") }) : "";
    });
  }

  act(name, form) {
    const json = { version: this.version, form };
    this.inTurn(() => api(`/api/files/${name}`, { json }).then(() => ""));
  }

  // One thing at a time. `work` gives a note to show, and then the screen is brought up to date.
  inTurn(work) {
    this.turn = this.turn.then(async () => {
      const refusals = [];
      const refuse = (error) => void refusals.push(error.message);
      this.setBusy(true, this.status.dataset.reading);
      const note = await work?.(refusals).catch(refuse);
      this.status.textContent = this.status.dataset.reading;
      await api("/api/files/screen").then((screen) => this.show(screen), refuse);
      this.setBusy(false, note ?? "");
      this.refused.replaceChildren(...refusals.map((text) => element("p", text)));
      this.refused.hidden = !refusals.length;
      if (work) (refusals.length ? this.refused : (one("[data-next]", this.screen) ?? one("[data-choose]"))).focus();
    });
  }

  setBusy(isBusy, text) {
    this.status.textContent = text;
    this.screen.inert = isBusy;
    this.screen.setAttribute("aria-busy", isBusy);
  }

  // The HTML is from the server's templates, which escape users' text. A refused form keeps its entries.
  show({ version, html }) {
    if (version !== this.version) this.screen.innerHTML = html;
    this.version = version;
    fitTables();
  }
}
