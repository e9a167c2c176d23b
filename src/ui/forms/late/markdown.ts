import { Markdown } from 'markdown-to-jsx/react';
import { provideMarkdown } from './stand-ins.ts';

provideMarkdown(Markdown);
