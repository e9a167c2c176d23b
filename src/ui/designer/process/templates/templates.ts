import { CalendarDays, FilePlus, KeyRound, type LucideIcon, Receipt, ShoppingCart } from 'lucide-react';
import type { Translator } from '../../../i18n/i18n.tsx';
import { accessRequest, blank, expense, purchase, timeOff } from './documents.ts';
import type { Answers } from './writing.ts';

/** Someone whom a template needs, and whom only the tenant can name. */
export interface Seat {
  key: keyof Answers['people'];
  label: string;
  /** Whether to suggest the requester's manager, if the directory has managers. */
  isManager?: boolean;
  /** Otherwise the first of these that the directory has is suggested. */
  roles: string[];
}

export interface Template {
  key: string;
  icon: LucideIcon;
  name: string;
  description: string;
  seats: Seat[];
  hasMoney?: boolean;
  write(t: Translator, answers: Answers): string;
}

export function templatesOf(t: Translator): [Template, ...Template[]] {
  const approver: Seat = {
    key: 'first',
    label: t('Who approves?'),
    isManager: true,
    roles: ['manager', 'approver'],
  };
  const first: Seat = { ...approver, label: t('Who approves first?') };
  const finance = ['finance', 'accounting', 'accounts', 'controller'];
  return [
    {
      key: 'time-off',
      icon: CalendarDays,
      name: t('Time off'),
      description: t('Someone asks for days off, and one person decides.'),
      seats: [approver],
      write: timeOff,
    },
    {
      key: 'expense',
      icon: Receipt,
      name: t('Expense claim'),
      description: t('Expenses with their receipts. A large total needs a second approval.'),
      seats: [first, { key: 'second', label: t('Who also approves a large claim?'), roles: finance }],
      hasMoney: true,
      write: expense,
    },
    {
      key: 'purchase',
      icon: ShoppingCart,
      name: t('Purchase request'),
      description: t('One or two approvals, and then someone places the order.'),
      seats: [
        first,
        { key: 'second', label: t('Who also approves a large purchase?'), roles: finance },
        {
          key: 'doer',
          label: t('Who places the order?'),
          roles: ['purchasing', 'procurement', 'buyer', ...finance],
        },
      ],
      hasMoney: true,
      write: purchase,
    },
    {
      key: 'access',
      icon: KeyRound,
      name: t('Access request'),
      description: t('Access to a system is approved, and then someone sets it up.'),
      seats: [
        approver,
        { key: 'doer', label: t('Who sets up the access?'), roles: ['it', 'security', 'support'] },
      ],
      write: accessRequest,
    },
    {
      key: 'blank',
      icon: FilePlus,
      name: t('Blank workflow'),
      description: t('Begin with one question and no steps, and add your own.'),
      seats: [],
      write: blank,
    },
  ];
}
