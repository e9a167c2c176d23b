// The build writes these modules, and package.json says where.
declare module '#inbox-files' {
  export const files: ReadonlyMap<string, string>;
  export const brotliFiles: ReadonlyMap<string, string>;
}

declare module '#element-files' {
  export const files: ReadonlyMap<string, string>;
  export const brotliFiles: ReadonlyMap<string, string>;
}
