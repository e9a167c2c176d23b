import type { Translator } from '../../../i18n/i18n.tsx';
import { type Answers, comment, inline, words } from './writing.ts';

// The templates' texts. None uses an operation, a task type or a policy, so each works in any tenant.

export function timeOff(t: Translator, answers: Answers): string {
  return `${head(t, answers, words(t('Time off from {firstDay} to {lastDay}'), 'firstDay', 'lastDay'))}
    required: [kind, firstDay, lastDay]
    properties:
      kind:
        type: string
        title: ${words(t('Kind of leave'))}
        default: vacation
        oneOf:
          - { const: vacation, title: ${words(t('Vacation'))} }
          - { const: unpaid, title: ${words(t('Unpaid leave'))} }
          - { const: other, title: ${words(t('Other'))} }
      firstDay: { type: string, format: date, title: ${words(t('First day'))} }
      lastDay: { type: string, format: date, title: ${words(t('Last day'))} }
      note: { type: string, title: ${words(t('Note'))} }
  uiSchema:
    lastDay: { ui:notBefore: firstDay }
    note: { ui:widget: textarea }

steps:
${approval(t, answers)}
${endings(t, t('Your time off is approved.'), t('Your time off was not approved.'))}`;
}

export function expense(t: Translator, answers: Answers): string {
  return `${head(t, answers, inline(`\${input.purpose}`))}
    required: [purpose, lines]
    properties:
      purpose: { type: string, maxLength: 200, title: ${words(t('What was it for?'))} }
      lines:
        type: array
        title: ${words(t('Expenses'))}
        minItems: 1
        items:
          type: object
          title: ${words(t('Expense'))}
          required: [spentOn, category, amount]
          properties:
            spentOn: { type: string, format: date, title: ${words(t('Date'))} }
            category:
              type: string
              title: ${words(t('Category'))}
              oneOf:
                - { const: travel, title: ${words(t('Travel'))} }
                - { const: meals, title: ${words(t('Meals'))} }
                - { const: supplies, title: ${words(t('Supplies'))} }
                - { const: other, title: ${words(t('Other'))} }
            amount: { type: number, minimum: 0.01, title: ${words(t('Amount'))} }
            receipt: { type: string, format: attachment, title: ${words(t('Receipt'))} }
  uiSchema:
    lines:
      items:
        amount: ${money(answers)}

steps:
${approval(t, answers, "contextData.lines.pluck('amount').sum() >= 500")}
${endings(t, t('Your claim is approved.'), t('Your claim was not approved.'))}`;
}

export function purchase(t: Translator, answers: Answers): string {
  return `${head(t, answers, inline(`\${input.item}`))}
    required: [item, amount, purpose]
    properties:
      item: { type: string, maxLength: 200, title: ${words(t('What do you need?'))} }
      amount: { type: number, minimum: 0.01, title: ${words(t('Total price'))} }
      supplier: { type: string, title: ${words(t('Supplier'))} }
      purpose: { type: string, title: ${words(t('Why do you need it?'))} }
      quote: { type: string, format: attachment, title: ${words(t('Quote'))} }
  uiSchema:
    amount: ${money(answers)}
    purpose: { ui:widget: textarea }

steps:
${approval(t, answers, 'contextData.amount >= 1000')}
${task(t, answers, 'order', t('Place the order'), 'item', t('Approved, and being ordered'))}
${endings(t, t('Your purchase is approved, and has been ordered.'), t('Your purchase was not approved.'))}`;
}

export function accessRequest(t: Translator, answers: Answers): string {
  return `${head(t, answers, inline(`\${input.system}`))}
    required: [system, level, purpose]
    properties:
      system: { type: string, maxLength: 200, title: ${words(t('Which system?'))} }
      level:
        type: string
        title: ${words(t('Level of access'))}
        default: read
        oneOf:
          - { const: read, title: ${words(t('View only'))} }
          - { const: write, title: ${words(t('View and change'))} }
          - { const: admin, title: ${words(t('Administrator'))} }
      purpose: { type: string, title: ${words(t('Why do you need it?'))} }
      until: { type: string, format: date, title: ${words(t('Needed until'))} }
  uiSchema:
    purpose: { ui:widget: textarea }

steps:
${approval(t, answers)}
${task(t, answers, 'setUp', t('Set up the access'), 'system', t('Approved, and being set up'))}
${endings(t, t('Your access is approved, and has been set up.'), t('Your access was not approved.'))}`;
}

export function blank(t: Translator, answers: Answers): string {
  return `${head(t, answers, inline(`\${input.subject}`))}
    required: [subject]
    properties:
      subject: { type: string, maxLength: 200, title: ${words(t('Subject'))} }

steps:
  - id: done
    type: complete
    label: ${inline(t('Done'))}
`;
}

function head(t: Translator, { id, title }: Answers, runTitle: string): string {
  return `id: ${inline(id)}
version: 1
title: ${inline(title)}
${comment(t('Tells requests apart in lists and mail.'))}
runTitle: ${runTitle}
showResult: true

${comment(t('What the requester fills in.'))}
inputForm:
  jsonSchema:
    type: object`;
}

function money({ currency }: Answers): string {
  return `{ ui:widget: money, ui:options: { currency: ${inline(currency)} } }`;
}

/** A second stage is asked when the expression `large` holds. */
function approval(t: Translator, { people }: Answers, large?: string): string {
  const isManager = Object(people.first).requesterManager === true;
  const second = `
      - name: ${inline(t('Second approval'))}
        when: \${${large}}
        assignTo: ${inline(people.second)}
        remindAfter: 2 business days`;
  return `  ${comment(t('Approvers see the whole request. Whoever rejects it gives a reason, which the requester sees.'))}
  - id: approval
    type: approval
    label: ${inline(t('Approval'))}
    contextData: \${input}
    stages:
      - name: ${inline(isManager ? t('Manager') : t('First approval'))}
        assignTo: ${inline(people.first)}
        remindAfter: 2 business days${large === undefined ? '' : second}
    onRejection: rejected
`;
}

function task(
  t: Translator,
  { people }: Answers,
  id: string,
  label: string,
  subject: string,
  state: string,
): string {
  return `  - id: ${id}
    type: task
    label: ${inline(label)}
    title: ${words(`${label}: {${subject}}`, subject)}
    state: ${words(state)}
    assignTo: ${inline(people.doer)}
    contextData: \${input}
    remindAfter: 2 business days
    form:
      name: ${inline(label)}
      jsonSchema:
        type: object
        properties:
          note: { type: string, title: ${words(t('Note'))} }
      uiSchema:
        note: { ui:widget: textarea }
        ui:submitButtonOptions: { submitText: ${words(t('Mark as done'))} }
`;
}

function endings(t: Translator, approved: string, rejected: string): string {
  return `  - id: approved
    type: complete
    label: ${inline(t('Approved'))}
    result: ${words(approved)}

  - id: rejected
    type: complete
    label: ${inline(t('Rejected'))}
    result: ${words(rejected)}
`;
}
