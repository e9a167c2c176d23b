// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the form's own templates
// biome-ignore-all lint/suspicious/noThenProperty: a JSON Schema keyword
import { defineForm, defineWorkflow, dispatch } from 'batonflow';
import { z } from 'zod';
import { mail } from './mail.ts';

export const supplierForm = defineForm({
  name: 'supplier-check',
  jsonSchema: {
    type: 'object',
    required: ['legalName', 'approved'],
    if: { required: ['approved'], properties: { approved: { const: true } } },
    then: { required: ['country', 'vatId'] },
    properties: {
      guide: { type: 'string' },
      legalName: { type: 'string', title: 'Legal name', minLength: 2 },
      country: { type: 'string', title: 'Based in', enum: ['The EU', 'Elsewhere'] },
      vatId: { type: 'string', title: 'VAT number', pattern: '^[A-Z]{2}[0-9A-Z]{8,12}$' },
      yearlyLimit: { type: 'number', title: 'Yearly limit', minimum: 0, multipleOf: 0.01 },
      owner: { type: 'string', title: 'Who looks after them?' },
      startsOn: { type: 'string', format: 'date', title: 'Contract starts' },
      contract: { type: 'string', format: 'attachment', title: 'Signed contract' },
      iban: { type: 'string', title: 'IBAN' },
      approved: {
        type: 'boolean',
        oneOf: [
          { const: true, title: 'Add the supplier' },
          { const: false, title: 'Turn down' },
        ],
      },
    },
  },
  uiSchema: {
    'ui:steps': [
      { title: 'Company', fields: ['guide', 'legalName', 'country', 'vatId'] },
      { title: 'Terms', fields: ['yearlyLimit', 'owner', 'startsOn'] },
      { title: 'Papers', fields: ['contract', 'iban'] },
    ],
    guide: {
      'ui:widget': 'markdown',
      'ui:options': {
        text: 'Check the name against the **company register**, and ask for a signed contract.',
      },
    },
    country: { 'ui:widget': 'radio' },
    vatId: { 'ui:displayIf': { field: 'country', value: 'The EU' }, 'ui:placeholder': 'DE123456789' },
    yearlyLimit: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } },
    owner: { 'ui:widget': 'person' },
    iban: { 'ui:visibleTo': ['finance'] },
  },
  defaultValues: { legalName: '${contextData.company}' },
});

export const supplier = defineWorkflow({
  id: 'supplier',
  version: 1,
  title: 'New supplier',
  startableBy: 'anyone',
  input: z.object({
    company: z.string().trim().min(2).max(120).meta({ title: 'Company' }),
    email: z.email().meta({ title: 'Their e-mail address' }),
  }),
  runTitle: ({ company }) => `${company} as a supplier`,
  actions: { welcome: dispatch(mail.send) },
  async run({ actions, input, setState }) {
    setState('Waiting for a check');
    const { outcome } = await actions.askPerson({
      taskType: 'supplier-check',
      title: `Check the new supplier ${input.company}`,
      showToRequester: true,
      contextData: input,
    });
    if (outcome === 'approved')
      await actions.welcome({ to: input.email, subject: 'Welcome as our supplier' });
    setState(outcome === 'approved' ? 'Added' : 'Turned down');
  },
});
