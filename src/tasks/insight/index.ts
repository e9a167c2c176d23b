export type { InsightApi } from './api.ts';
export type { BucketSize, Insight, InsightBucket, InsightFigures, InsightOptions } from './insight.ts';
