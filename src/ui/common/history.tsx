import { Text, Timeline } from '@mantine/core';
import type { ReactNode } from 'react';
import type { PagedQuery } from '../live/use-pages.ts';
import { Loaded } from './loaded.tsx';
import { Panel } from './panel.tsx';
import { ShowMore } from './show-more.tsx';
import { formatInstant } from './time.tsx';

export interface Moment {
  at: string;
  text: string;
  /** A reason or an error. */
  note?: string;
}

interface Props<Entry> {
  query: PagedQuery<Entry>;
  describe(entries: Entry[]): Moment[];
}

export function History<Entry>({ query, describe }: Props<Entry>): ReactNode {
  return (
    <Panel title="History">
      <Loaded query={query}>
        {(entries) => (
          <Timeline bulletSize={12} lineWidth={2}>
            {describe(entries).map(({ at, text, note }, position) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: a history only grows at its end
              <Timeline.Item key={position} mt={position === 0 ? 0 : 'sm'}>
                <Text size="sm" lh={1.1}>
                  {text}
                </Text>
                {note && (
                  <Text size="sm" c="dimmed" mt={4}>
                    {note}
                  </Text>
                )}
                <Text size="xs" c="dimmed" mt={4}>
                  {formatInstant(at)}
                </Text>
              </Timeline.Item>
            ))}
          </Timeline>
        )}
      </Loaded>
      {query.data?.length === 0 && <Text size="sm">Nothing has been recorded yet.</Text>}
      <ShowMore query={query} />
    </Panel>
  );
}
