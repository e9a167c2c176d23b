import { Button, Radio, Text, TextInput } from '@mantine/core';
import { type FormEvent, type ReactNode, useState } from 'react';
import { limits } from '../../../../core/limits.ts';
import { editableText } from '../../../../yaml/edit.ts';
import { ErrorNotice } from '../../../common/feedback/notice.tsx';
import { Loading } from '../../../common/feedback/states.tsx';
import { Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { type Catalog, useCatalog } from '../../catalog.ts';
import { currencyOptions, usualCurrency } from '../../currencies.ts';
import { AssigneePicker } from '../../pickers/assignee-picker.tsx';
import { createSource } from '../../source.ts';
import { idFor, useTakenNames } from '../workflow-ids.ts';
import classes from './template-chooser.module.css';
import { type Seat, type Template, templatesOf } from './templates.ts';

interface Props {
  /** Gets the text of a new document. */
  onChoose(text: string): void;
}

/** The first screen of a new workflow. It asks for what a template cannot know, so that its result can be published as it is. */
export function TemplateChooser({ onChoose }: Props): ReactNode {
  const { t } = useI18n();
  const catalog = useCatalog();
  const templates = templatesOf(t);
  const [key, setKey] = useState(templates[0].key);
  const template = templates.find((each) => each.key === key) ?? templates[0];
  return (
    <div className={classes.chooser}>
      <div className={classes.column}>
        <Radio.Group
          value={key}
          onChange={setKey}
          label={t('What would you like to start from?')}
          classNames={{ label: classes.heading }}
        >
          <div className={classes.cards}>
            {templates.map(({ key: value, icon: Icon, name, description }) => (
              <Radio.Card key={value} value={value} className={classes.card}>
                <Icon size={20} />
                <strong>{name}</strong>
                <span>{description}</span>
              </Radio.Card>
            ))}
          </div>
        </Radio.Group>
        {catalog.isLoading ? <Loading /> : <Questions key={key} {...{ template, catalog, onChoose }} />}
      </div>
    </div>
  );
}

function Questions({
  template,
  catalog,
  onChoose,
}: Props & { template: Template; catalog: Catalog }): ReactNode {
  const { t, format } = useI18n();
  const { ids, titles, error } = useTakenNames();
  const [title, setTitle] = useState(template.seats.length > 0 ? template.name : '');
  const [currency, setCurrency] = useState(() => usualCurrency(format.locale));
  const [people, setPeople] = useState(() =>
    editableText(
      JSON.stringify(
        Object.fromEntries(template.seats.map((seat) => [seat.key, suggestionFor(seat, catalog)])),
      ),
    ),
  );
  const [wasSent, setSent] = useState(false);
  const missing = template.seats.filter(({ key }) => Object(people?.data)[key] === undefined);
  const issues = missing.map(({ key }) => ({
    path: [key],
    message: t('Choose a role or a person.'),
    isWarning: false,
  }));
  const source = createSource(people?.data, wasSent ? issues : [], {
    edit: (edit) => setPeople((text) => text?.edit(edit)),
    showInText() {},
  });
  const name = title.trim();

  function start(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    setSent(true);
    const unanswered = name === '' ? 'title' : missing[0]?.key;
    if (unanswered)
      event.currentTarget
        .querySelector<HTMLElement>(`[data-question=${unanswered}] input:not([type=hidden])`)
        ?.focus();
    else if (ids)
      onChoose(
        template.write(t, { id: idFor(name, ids), title: name, currency, people: Object(people?.data) }),
      );
  }

  return (
    <form className={classes.questions} noValidate onSubmit={start}>
      <div data-question="title">
        <TextInput
          label={t('Name of the workflow')}
          description={t('People choose it by this name when they make a request.')}
          maxLength={limits.maxIdLength}
          value={title}
          error={wasSent && name === '' && t('Enter a name.')}
          onChange={(event) => setTitle(event.currentTarget.value)}
        />
        {titles?.has(name.toLowerCase()) && (
          <Text size="xs" c="var(--bf-warning)" mt={4} role="status">
            {t(
              'There is already a workflow with this name. It stays as it is, and yours is added beside it.',
            )}
          </Text>
        )}
      </div>
      {template.seats.map(({ key, label }) => (
        <div key={key} data-question={key}>
          <AssigneePicker source={source.at(key)} label={label} />
        </div>
      ))}
      {template.hasMoney && (
        <Select
          label={t('Currency')}
          options={currencyOptions(format.locale)}
          value={currency}
          onChange={setCurrency}
        />
      )}
      <ErrorNotice error={error} />
      <div className={classes.start}>
        <Button type="submit" loading={!ids && !error} disabled={!ids}>
          {t('Start designing')}
        </Button>
        <Text size="sm" c="dimmed">
          {t('You can change everything afterwards.')}
        </Text>
      </div>
    </form>
  );
}

function suggestionFor({ roles, isManager }: Seat, catalog: Catalog): object | undefined {
  if (isManager && catalog.has.managers) return { requesterManager: true };
  const [role] = roles.flatMap((wanted) => catalog.roles.filter(({ id }) => id.toLowerCase() === wanted));
  return role && { roles: [role.id] };
}
