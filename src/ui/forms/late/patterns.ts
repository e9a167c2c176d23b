import { RE2JS } from 're2js';
import { providePatterns } from './stand-ins.ts';

providePatterns(RE2JS);
