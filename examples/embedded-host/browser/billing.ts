import { strings, widgets } from './inbox-settings.ts';

// Both are optional. What one element is given holds for the badge too.
Object.assign(document.querySelector('batonflow-inbox') as HTMLElement, { strings, widgets });
