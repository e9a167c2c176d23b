/** One immutable version of a form, the system's or the tenant's. */
export interface FormVersion {
  formType: 'system' | 'tenant';
  formId: string;
  formVersion: number;
}
