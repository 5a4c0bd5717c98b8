// What the reader has chosen is kept in the address, after the #. So a reload, or a copy of the
// link, gives the same view.

const link = {
  chosen: new URLSearchParams(location.hash.slice(1)),

  get(name) {
    return this.chosen.get(name);
  },

  // null takes the name out.
  set(name, value) {
    if (value === null) this.chosen.delete(name);
    else this.chosen.set(name, value);
  },

  save() {
    try {
      history.replaceState(null, "", `#${this.chosen}`);
    } catch {
      // A notebook's frame has no address of its own.
    }
  },

  // Call `show` whenever the reader goes to another link to this page.
  follow(show) {
    addEventListener("hashchange", () => {
      this.chosen = new URLSearchParams(location.hash.slice(1));
      show();
    });
  },
};
