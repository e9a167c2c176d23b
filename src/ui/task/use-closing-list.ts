import { useState } from 'react';

interface ListProps {
  openOnFocus: boolean;
  dropdownOpened: boolean;
  onDropdownOpen(): void;
  onDropdownClose(): void;
  onOptionSubmit(): void;
}

/** For a field of several choices in a dialog, whose list would otherwise stay open over the buttons. */
export function useClosingList(): ListProps {
  const [isOpen, setIsOpen] = useState(false);
  return {
    openOnFocus: false,
    dropdownOpened: isOpen,
    onDropdownOpen: () => setIsOpen(true),
    onDropdownClose: () => setIsOpen(false),
    onOptionSubmit: () => setIsOpen(false),
  };
}
