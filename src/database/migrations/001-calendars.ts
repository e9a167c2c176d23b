import { type Sql, sql } from '../sql.ts';

export const calendarsSchema: Sql = sql`
create table batonflow.business_calendars (
  tenant text collate "C" primary key,
  calendar text not null,
  set_by text not null,
  set_at timestamptz not null
);
`;
