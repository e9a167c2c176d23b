/** `npm run test:long` runs tests at their full size. */
export const long = process.env.TEST_LONG === '1';
