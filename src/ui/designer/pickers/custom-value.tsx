import { Button, Input } from '@mantine/core';
import { createContext, type ReactNode, use } from 'react';
import { Tag } from '../../common/feedback/tag.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import classes from './pickers.module.css';

/** False where the pickers edit a value that has no text to open. */
export const HasTextContext = createContext(true);

/** Shows what no picker can, and leaves it as it is. */
export function CustomValue({ source, label }: { source: Source; label?: string }): ReactNode {
  const { t } = useI18n();
  const { value } = source;
  return (
    <Input.Wrapper label={label} labelElement="div">
      <CustomText source={source} text={typeof value === 'string' ? value : JSON.stringify(value)}>
        <Button size="compact-xs" variant="subtle" onClick={() => source.set(undefined)}>
          {t('Clear')}
        </Button>
      </CustomText>
      <Issues source={source} />
    </Input.Wrapper>
  );
}

export function CustomText(props: { source: Source; text: string; children?: ReactNode }): ReactNode {
  const { t } = useI18n();
  return (
    <div className={classes.custom}>
      <Tag>{t('Custom')}</Tag>
      <code>{props.text}</code>
      {use(HasTextContext) && (
        <Button size="compact-xs" variant="subtle" onClick={props.source.showInText}>
          {t('Edit in the text')}
        </Button>
      )}
      {props.children}
    </div>
  );
}
