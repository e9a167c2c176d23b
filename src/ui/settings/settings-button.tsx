import { Settings } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { onDemand } from '../common/on-demand.tsx';
import { useNow } from '../common/time.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { MarkedButton } from '../notifications/marked-button.tsx';
import { useSession } from '../session/session.ts';
import { takeOverDevice } from './push-device.ts';
import { isUnderWay, useAbsence } from './use-absence.ts';
import { useOwnsPage } from './use-owns-page.ts';

const SettingsDialog = onDemand(async () => (await import('./settings-dialog.tsx')).SettingsDialog, null);

export function SettingsButton(): ReactNode {
  const { t } = useI18n();
  const [isOpen, setIsOpen] = useState(false);
  const isAway = isUnderWay(useAbsence().data, useNow());
  const { client, me } = useSession();
  const ownsPage = useOwnsPage();
  useEffect(() => {
    // The next visit tries again.
    if (ownsPage) takeOverDevice({ client, me }).catch(() => {});
  }, [ownsPage, client, me]);
  return (
    <>
      <MarkedButton
        icon={Settings}
        label={isAway ? t('Settings, you are away') : t('Settings')}
        mark={isAway ? t('Away') : undefined}
        tone="warning"
        onClick={() => setIsOpen(true)}
      />
      {isOpen && <SettingsDialog onClose={() => setIsOpen(false)} />}
    </>
  );
}
