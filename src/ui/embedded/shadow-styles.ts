/** A sheet that grows as scripts load. Every shadow root that has adopted it follows. */
class GrowingSheet {
  readonly sheet = new CSSStyleSheet();
  #css = '';
  #isStale = false;

  add(css: string): void {
    this.#css += css;
    // A script brings many sheets. They are parsed once, and before whoever imported it goes on.
    if (!this.#isStale) queueMicrotask(() => this.#parse());
    this.#isStale = true;
  }

  #parse(): void {
    this.#isStale = false;
    this.sheet.replaceSync(this.#css);
  }
}

const sheets = { foundations: new GrowingSheet(), components: new GrowingSheet() };

export const sharedSheets: CSSStyleSheet[] = [sheets.foundations.sheet, sheets.components.sheet];

/** build/shadow-styles.ts turns each import of a style sheet into a call of this. */
export function addStyles(to: keyof typeof sheets, css: string): void {
  sheets[to].add(css);
}
