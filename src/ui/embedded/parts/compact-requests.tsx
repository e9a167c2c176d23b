import { useDebouncedValue } from '@mantine/hooks';
import { type ReactNode, useState } from 'react';
import { searchDelayMs } from '../../common/inputs/search-input.tsx';
import { NewButton } from '../../common/layout/page.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { ConnectionNotice } from '../../live/live-updates.tsx';
import { LinksContext, type RequestPlace, useLinks } from '../../navigation/links.tsx';
import { type ListFilter, RequestControls, RequestList } from '../../requests/request-list.tsx';
import { NotificationsButton, SettingsButton } from '../../settings/header-buttons.tsx';
import type { RequestsOptions } from '../options.ts';
import classes from './parts.module.css';

export function CompactRequests(props: RequestsOptions & { onOpen(place: RequestPlace): void }): ReactNode {
  const { workflow, limit = 10, onOpen } = props;
  const { t } = useI18n();
  const [filter, setFilter] = useState<ListFilter>({ search: '' });
  const [search] = useDebouncedValue(filter.search, searchDelayMs);
  return (
    <LinksContext value={{ ...useLinks(), openRequest: onOpen }}>
      <div className={classes.inbox} tabIndex={-1} data-focus-fallback>
        <div className={classes.requestsTop}>
          <RequestControls filter={filter} onChange={setFilter} isKindFixed={!!workflow} />
          <div>
            <NewButton label={t('New request')} onClick={() => onOpen({ workflow })} />
            <span className={classes.spacer} />
            <NotificationsButton />
            <SettingsButton />
          </div>
        </div>
        <ConnectionNotice />
        <RequestList filter={{ ...filter, search, workflow: workflow ?? filter.workflow }} limit={limit} />
      </div>
    </LinksContext>
  );
}
