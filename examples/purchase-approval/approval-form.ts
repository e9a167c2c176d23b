import type { FormDefinition } from 'batonflow';

export const approvalForm: FormDefinition = {
  name: 'approval',
  jsonSchema: {
    type: 'object',
    required: ['approved'],
    additionalProperties: false,
    properties: {
      approved: {
        type: 'boolean',
        title: 'Your decision',
        oneOf: [
          { const: true, title: 'Approve' },
          { const: false, title: 'Reject' },
        ],
      },
      comments: { type: 'string', title: 'Comments', maxLength: 2000 },
    },
    // A rejection needs its reason.
    if: { required: ['approved'], properties: { approved: { const: true } } },
    else: { dependencies: { approved: ['comments'] } },
  },
  uiSchema: {
    comments: { 'ui:widget': 'textarea', 'ui:help': 'Needed when you reject.' },
  },
};
