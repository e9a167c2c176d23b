import { Markdown, type MarkdownToJSX } from 'markdown-to-jsx/react';
import { createElement, type Key, type ReactNode } from 'react';
import { SafeLink } from './safe-link.tsx';
import classes from './widgets/widgets.module.css';

const plainTags = new Set(
  'p div span strong em del mark sup code pre blockquote ul ol li table thead tbody tr th td br hr'.split(
    ' ',
  ),
);

type Attributes = { key?: Key | null; href?: string; alt?: string; start?: number; checked?: boolean };

/** Every element passes here, and keeps no attribute but a link's address and a list's start. */
function safeElement(tag: unknown, attributes: Attributes | null, ...children: ReactNode[]): ReactNode {
  const { key, href, alt, start, checked } = attributes ?? {};
  if (tag === 'a')
    return (
      <SafeLink key={key} href={href}>
        {children}
      </SafeLink>
    );
  // Fetching a picture would tell its host who reads the task.
  if (tag === 'img') return <span key={key}>{alt}</span>;
  if (tag === 'input') return <span key={key}>{checked ? '☑' : '☐'}</span>;
  // The page's own headings keep their order.
  if (/^h\d$/.test(String(tag))) return createElement('p', { key, className: classes.heading }, ...children);
  return createElement(plainTags.has(String(tag)) ? String(tag) : 'span', { key, start }, ...children);
}

const options: MarkdownToJSX.Options = {
  disableParsingRawHTML: true,
  disableFrontmatter: true,
  forceBlock: true,
  wrapper: null,
  createElement: safeElement,
};

export function SafeMarkdown({ text }: { text: string }): ReactNode {
  return (
    <div className={classes.markdown}>
      <Markdown options={options}>{text}</Markdown>
    </div>
  );
}
