import { BatonflowError } from '../core/errors.ts';
import { normalizeText } from '../core/text.ts';

const officeXml = 'application/vnd.openxmlformats-officedocument';
const openDocument = 'application/vnd.oasis.opendocument';

/** Documents and pictures, by extension. Programs, web pages, SVG and archives are left out. */
const safeTypes: Record<string, string> = {
  pdf: 'application/pdf',
  png: 'image/png',
  jpg: 'image/jpeg',
  jpeg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
  avif: 'image/avif',
  heic: 'image/heic',
  tif: 'image/tiff',
  tiff: 'image/tiff',
  txt: 'text/plain',
  csv: 'text/csv',
  json: 'application/json',
  docx: `${officeXml}.wordprocessingml.document`,
  xlsx: `${officeXml}.spreadsheetml.sheet`,
  pptx: `${officeXml}.presentationml.presentation`,
  odt: `${openDocument}.text`,
  ods: `${openDocument}.spreadsheet`,
  odp: `${openDocument}.presentation`,
};

/** What an engine accepts unless `attachments.accept` is set. */
export const defaultAttachmentTypes: readonly string[] = Object.freeze([
  ...new Set(Object.values(safeTypes)),
]);

const unknownType = 'application/octet-stream';
const maxNameLength = 255;

export interface FileLabels {
  name: string;
  type: string;
}

export function fileLabelsOf(givenName: string, givenType = ''): FileLabels {
  const name = cleanName(givenName);
  const extension = /\.([^.]+)$/.exec(name)?.[1]?.toLowerCase();
  const claimed =
    /^\s*([\w.+-]{1,100}\/[\w.+-]{1,100})\s*(;|$)/.exec(givenType)?.[1]?.toLowerCase() ?? unknownType;
  if (extension === undefined) return { name, type: claimed };
  // A computer opens a file by its extension, so "setup.exe" is not a PDF, whatever its sender says.
  if (Object.hasOwn(safeTypes, extension)) return { name, type: safeTypes[extension] as string };
  return { name, type: defaultAttachmentTypes.includes(claimed) ? unknownType : claimed };
}

/** `rules` are as in HTML's `accept`: `.pdf`, `image/*` or `text/csv`. */
export function isAccepted({ name, type }: FileLabels, rules: readonly string[]): boolean {
  const typeRules = ['*/*', type, `${type.split('/')[0]}/*`];
  return rules
    .map((rule) => rule.trim().toLowerCase())
    .some((rule) => (rule.startsWith('.') ? name.toLowerCase().endsWith(rule) : typeRules.includes(rule)));
}

/** Without folders, and without the characters that hide or reverse an extension. */
function cleanName(given: string): string {
  const name = normalizeText((given.split(/[/\\]/).at(-1) ?? '').toWellFormed(), 'NFC')
    .replace(/[\p{Cc}\p{Bidi_Control}\uFEFF]/gu, '')
    .replace(/(?<![.\s])[.\s]+$/, '')
    .trim();
  if (name.length > 0 && name.length <= maxNameLength) return name;
  throw new BatonflowError(
    'attachment_refused',
    `A file's name must have from 1 to ${maxNameLength} characters.`,
  );
}
