import { Textarea } from '@mantine/core';
import { type ReactNode, useRef, useState } from 'react';
import { OptionalSelect } from '../../../common/inputs/select.tsx';
import { Disclosure } from '../../../common/layout/panel.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';

export interface RestartRequest {
  reason: string;
  ifChanged?: 'keep' | 'repeat';
}

/** What an operator enters for a restart. Without a reason, `submit` asks for one and sends nothing. */
export function useRequestFields(): {
  fields: ReactNode;
  submit(send: (request: RestartRequest) => void): void;
} {
  const { t } = useI18n();
  const [text, setText] = useState('');
  const [ifChanged, setIfChanged] = useState<RestartRequest['ifChanged']>();
  const [isMissed, setMissed] = useState(false);
  const input = useRef<HTMLTextAreaElement>(null);
  const reason = text.trim();
  return {
    fields: (
      <div>
        <Textarea
          ref={input}
          required
          mb={4}
          label={t('Reason')}
          description={t('It is kept with your name, and those who can see the request’s tasks can read it.')}
          error={isMissed && !reason && t('Say why, such as what has been put right.')}
          value={text}
          onChange={({ currentTarget }) => setText(currentTarget.value)}
        />
        <Disclosure summary={t('More settings')}>
          <OptionalSelect
            label={t('If a step that has had its effect now has other values')}
            emptyLabel={t('Stall the new run before that step')}
            options={{ keep: t('Keep its earlier result'), repeat: t('Carry it out a second time') }}
            value={ifChanged}
            onChange={setIfChanged}
          />
        </Disclosure>
      </div>
    ),
    submit(send) {
      setMissed(!reason);
      if (reason) send({ reason, ifChanged });
      else input.current?.focus();
    },
  };
}
