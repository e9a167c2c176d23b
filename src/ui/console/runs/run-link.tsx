import { Anchor } from '@mantine/core';
import type { ReactNode } from 'react';
import { hrefOf } from '../../navigation/route.ts';

export function RunLink({ runId, children }: { runId: string; children: ReactNode }): ReactNode {
  return (
    <Anchor inherit underline="always" href={hrefOf(['runs', runId])}>
      {children}
    </Anchor>
  );
}
