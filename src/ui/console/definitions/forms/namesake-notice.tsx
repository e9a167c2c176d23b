import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Notice } from '../../../common/notice.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';

/** Says what it means that a form has a built-in one's name. The server has found no fault in `text`. */
export function NamesakeNotice({ text }: { text: string }): ReactNode {
  const { t } = useI18n();
  const { forms } = useSession().client;
  const { data: namesake } = useQuery({
    queryKey: ['definitions', 'namesake', text],
    async queryFn() {
      const { name } = (await import('yaml')).parse(text);
      const { items } = await forms.list({ scope: 'system', search: name, limit: 200 });
      return items.find((form) => form.name === name) ?? null;
    },
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    namesake && (
      <Notice tone="warning">
        {t(
          'A built-in form is also named “{name}”. Yours will stand beside it. A task type keeps the built-in form until you give it yours, unless it is set to prefer your own form of that name: then its new tasks change at once.',
          { name: namesake.name },
        )}
      </Notice>
    )
  );
}
