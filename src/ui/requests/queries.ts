import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useMemo } from 'react';
import type { RequestDraftSummary, RequestForm } from '../../client/resources/intake.ts';
import type { RequestDetails } from '../../client/resources/requests.ts';
import type { FormBackend } from '../common/values/form-backend.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { readAllPages, readOnce } from '../live/queries.tsx';
import { useSession } from '../session/session.ts';

export const draftsKey = ['requests', 'drafts'];

export function useRequest(runId: string): UseQueryResult<RequestDetails> {
  const { requests } = useSession().client;
  const { locale, timeZone } = useI18n().format;
  return useQuery({
    queryKey: ['requests', 'one', runId, locale, timeZone],
    queryFn: () => requests.get(runId, { locale, timeZone }),
  });
}

export function useDrafts(): UseQueryResult<RequestDraftSummary[]> {
  const { intake } = useSession().client;
  // The change stream says nothing of drafts, and one may have been saved on another device.
  return useQuery({
    queryKey: draftsKey,
    queryFn: () => readAllPages(intake.drafts),
    refetchOnWindowFocus: true,
  });
}

/** The form and the draft as they were when the person opened them. With `runId` it is for an amendment. */
export function useRequestForm(workflow: string, runId?: string): UseQueryResult<RequestForm> {
  const { intake } = useSession().client;
  const { locale, timeZone } = useI18n().format;
  return useQuery({
    queryKey: ['request-form', workflow, runId],
    queryFn: () => intake.get(workflow, { runId, locale, timeZone }),
    ...readOnce,
  });
}

/** Only a workflow with an `inputForm` takes uploads and look-ups. */
export function useRequestBackend({ workflow, hasInputForm }: RequestForm, runId?: string): FormBackend {
  const { intake } = useSession().client;
  return useMemo((): FormBackend => {
    const key = ['intake', workflow, runId];
    if (!hasInputForm) return { key };
    return {
      key,
      upload: ({ field = [], ...file }) => intake.upload(workflow, { ...file, field }, { runId }),
      lookup: (field, query) => intake.lookup(workflow, field, { ...query, runId }),
    };
  }, [intake, workflow, runId, hasInputForm]);
}
