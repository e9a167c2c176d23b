import type { SystemName } from '../setup.ts';
import { figure } from './format.ts';

export interface Bars {
  title: string;
  rates: { label: string; system: SystemName; rate: number }[];
}

const [width, barsFrom, longestBar, rowHeight] = [720, 200, 450, 28];

/** It has a background of its own, so that it reads on any page. */
export function barChart(groups: Bars[]): string {
  const highest = Math.max(...groups.flatMap(({ rates }) => rates.map(({ rate }) => rate)));
  const shapes: string[] = [];
  let y = 0;
  for (const { title, rates } of groups) {
    y += rowHeight + 6;
    shapes.push(`<text x="16" y="${y}" font-weight="600">${title}</text>`);
    for (const { label, system, rate } of rates) {
      y += rowHeight;
      const length = Math.max(1, Math.round((rate / highest) * longestBar));
      const fill = system === 'batonflow' ? '#2f81f7' : '#8b949e';
      shapes.push(
        `<text x="16" y="${y}">${label}</text>`,
        `<rect x="${barsFrom}" y="${y - 15}" width="${length}" height="20" rx="2" fill="${fill}"/>`,
        `<text x="${barsFrom + length + 8}" y="${y}">${figure(rate)}</text>`,
      );
    }
    y += 8;
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${y + 14}" width="${width}" role="img" font-family="system-ui, sans-serif" font-size="14">
  <title>Workflows per second, by workload and system</title>
  <style>
    .paper { fill: #ffffff; }
    text { fill: #1f2328; }
    @media (prefers-color-scheme: dark) {
      .paper { fill: #0d1117; }
      text { fill: #e6edf3; }
    }
  </style>
  <rect class="paper" width="100%" height="100%" rx="6"/>
  ${shapes.join('\n  ')}
</svg>
`;
}
