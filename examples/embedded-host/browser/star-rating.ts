const sheet = new CSSStyleSheet();
sheet.replaceSync(`
  fieldset { margin: 0; padding: 0; border: 0; }
  label { position: relative; padding-right: 4px; color: #8a8272; font-size: 28px; line-height: 1.2; }
  label:has(:checked), label:has(~ label :checked) { color: #b45309; }
  label:has(:focus-visible) { outline: 2px solid; }
  input { position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; opacity: 0; cursor: pointer; }
`);

/** A form widget. As a custom element it serves both screens; one for React alone could be a component. */
class StarRating extends HTMLElement {
  readonly #fieldset = document.createElement('fieldset');
  readonly #stars = [1, 2, 3, 4, 5].map((stars) =>
    Object.assign(document.createElement('input'), {
      type: 'radio',
      name: 'stars',
      ariaLabel: `${stars} of 5`,
    }),
  );

  constructor() {
    super();
    const labels = this.#stars.map((star) => {
      const label = document.createElement('label');
      label.append(
        star,
        Object.assign(document.createElement('span'), { textContent: '★', ariaHidden: 'true' }),
      );
      return label;
    });
    this.#fieldset.append(...labels);
    this.#fieldset.onchange = () => this.dispatchEvent(new Event('change', { bubbles: true }));
    const root = this.attachShadow({ mode: 'open' });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#fieldset);
  }

  get value(): number | undefined {
    return this.#stars.findIndex(({ checked }) => checked) + 1 || undefined;
  }

  set value(stars: number | undefined) {
    for (const [index, star] of this.#stars.entries()) star.checked = index + 1 === stars;
  }

  set label(text: string) {
    this.#fieldset.ariaLabel = text;
  }

  set disabled(disabled: boolean | undefined) {
    this.#fieldset.disabled = !!disabled;
  }
}

customElements.define('star-rating', StarRating);
