import { createRoot } from 'react-dom/client';
import { Hub, type HubProps } from './hub.tsx';

export interface HubRoot {
  render(props: HubProps): void;
  unmount(): void;
}

/** For a page that has no React of its own. */
export function createHubRoot(): HubRoot {
  const root = createRoot(document.createDocumentFragment());
  let [token, generation]: [HubProps['token'], number] = [undefined, 0];
  return {
    render(props) {
      // Another source of tokens may speak for another person.
      if (props.token !== token) [token, generation] = [props.token, generation + 1];
      root.render(<Hub key={generation} {...props} />);
    },
    unmount: () => root.unmount(),
  };
}
