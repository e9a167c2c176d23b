import type { ReactNode } from 'react';
import { lazyComponent } from '../common/feedback/error-boundary.tsx';
import { Loaded } from '../common/feedback/states.tsx';
import type { RequestPlace } from '../navigation/links.tsx';
import { RequestDetail } from './detail/request-detail.tsx';
import { useRequest } from './queries.ts';

// The form's libraries are half of the page's script, and following a request does not need them.
const NewRequest = lazyComponent(async () => (await import('./form/new-request.tsx')).NewRequest);
const AmendRequest = lazyComponent(async () => (await import('./form/amend-request.tsx')).AmendRequest);

interface RequestPaneProps {
  place: RequestPlace;
  onSent?(runId: string): void;
}

/** A request, or the form for one, beside the list or in a host's drawer. */
export function RequestPane({ place: { runId, isAmending, workflow }, onSent }: RequestPaneProps): ReactNode {
  if (!runId) return <NewRequest kind={workflow} onSent={onSent} />;
  return <SentRequest runId={runId} isAmending={isAmending} />;
}

function SentRequest({ runId, isAmending }: RequestPlace & { runId: string }): ReactNode {
  return (
    <Loaded query={useRequest(runId)}>
      {(request) =>
        isAmending && request.input ? <AmendRequest request={request} /> : <RequestDetail request={request} />
      }
    </Loaded>
  );
}
